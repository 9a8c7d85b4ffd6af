import jax, jax.numpy as jnp, jaxbias as jb

odds = jb.Claim(
    id="mine.odds",
    statement="Mean attention odds grow as exp(gap + sigma²/2).",
    over={"sigma": jb.Range(0.0, 1.0), "gap": jb.Range(-1.0, 1.0)},
    observed=lambda sigma, gap, key: jnp.exp(gap + sigma * jax.random.normal(key)),
    relation=jb.equals(lambda sigma, gap: jnp.exp(gap + sigma**2 / 2)),
)
