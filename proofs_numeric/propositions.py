"""The headings under which the report shows the claims, and which claims stand under each."""

import jaxbias as jb

BIASES = jb.Paper(
    "Han, Hu and Zhang, “LLM Biases”, arXiv 2604.26960",
    "The formal statements are our reconstruction, since only summaries and fragments of this paper were available. "
    "The readings that fail are ours, and are no errors of the paper.",
)
DEPTH = jb.Paper(
    "Herasimchyk, Labryga, Prusina and Laue, “A Structural Theory of Position Bias in Transformers”, arXiv 2602.16837"
)
_PRODUCT = r"Layer $t$ applies $R_t = (1 - \lambda_t) I + \lambda_t A_t$, and $P = R_T \cdots R_1$."
_MASS = r"$F(k)$, the last token's share from the first $k$ tokens,"

# Each key lists the starts of the ids that stand under it.
PROPOSITIONS = {
    "position": jb.Proposition(
        "Proposition 1: position bias",
        r"Let attention be $p = \mathrm{softmax}(s + \alpha b)$, where the bias $b$ never rises with distance. Then "
        r"for any scores $s$, the mass $M$ on the $K$ newest of $n$ tokens never falls as $\alpha$ grows. With no "
        r"scores and a linear bias, $M = \frac{1 - e^{-\alpha K}}{1 - e^{-\alpha n}}$.",
        "A stronger position bias makes a model follow recent events more closely, and makes it less stable.",
        paper=BIASES,
        figure="position.recent-mass",
        proofs=["position.monotone.every-length"],
    ),
    "popularity": jb.Proposition(
        "Proposition 2: popularity bias",
        r"Train attention keys from 0 by SGD for a time $s$. Tokens $h$ and $g$ have frequencies $p_h$ and $p_g$, and "
        r"$\mathrm{AR}$ is their ratio of attention over their ratio of frequencies. With orthonormal embeddings of "
        r"width $d$, at a neutral query, "
        r"$\mathbb{E}[\log(\mathrm{AR})] = \frac{s}{d} (p_h - p_g)(1 - p_h - p_g) + O(s^2)$.",
        "Early training gives a popular item more attention than its popularity alone would.",
        paper=BIASES,
        figure="popularity.amplification.sampled",
        proofs=["popularity.first-step.exact"],
    ),
    "latent": jb.Proposition(
        "Proposition 3: latent drivers",
        r"Let the logits be Gaussian, and let the difference of two have the mean $\Delta$ and the variance "
        r"$\sigma^2$. Then the mean odds of those two are "
        r"$\mathbb{E}\left[\frac{p_j}{p_k}\right] = e^{\Delta + \sigma^2 / 2}$.",
        "What a model cannot see acts as noise, and noise inflates the mean odds and concentrates attention.",
        paper=BIASES,
        figure="latent.mean-odds",
        proofs=["latent.mean-odds.every-sigma"],
    ),
    "feedback": jb.Proposition(
        "Proposition 4: closed-loop retraining",
        r"Refit a model each round to $N$ events, of which it has made the share $a$ itself. Its concentration "
        r"$S_r = \mathbb{E} \|p_r\|^2$ never falls with the round $r$. With fresh events each round, "
        r"$S_r = S_\infty - (S_\infty - S_0) \rho^r$, where $\rho = (1 - \frac{1}{N}) a^2$.",
        "Training on a model's own output narrows it. Rare items go first, and any organic data stops total collapse.",
        paper=BIASES,
        figure="feedback.fresh",
        proofs=["feedback.fresh.every-round"],
    ),
    "rollout.uniform rollout.always-u": jb.Proposition(
        "Depth: uniform attention",
        _PRODUCT + r" Under uniform causal attention, $P_{nj} = \binom{n-1}{j-1} \sum_{m=j}^{n} (-1)^{m-j} "
        r"\binom{n-j}{m-j} \prod_t (1 - \lambda_t + \frac{\lambda_t}{m})$.",
        "The mask and the residual stream alone favour the first and last tokens, before any training.",
        paper=DEPTH,
        figure="rollout.uniform",
        proofs=["rollout.uniform"],
    ),
    "rollout.primacy rollout.any-kernel": jb.Proposition(
        "Depth, Proposition 4.2: primacy",
        r"Call a kernel monotone if $\sum_{j \le k} A_{ij}$ never rises with $i$. With monotone kernels, "
        f"{_MASS} never falls when a layer is added on top.",
        "Deeper models lean more on the start of their context.",
        paper=DEPTH,
        figure="rollout.primacy",
        proofs=["rollout.primacy.every-depth"],
    ),
    "rollout.residual": jb.Proposition(
        "Depth, Proposition 4.3: the residual stream",
        rf"With monotone kernels, {_MASS} never falls when any $\lambda_t$ is raised.",
        "A stronger residual stream keeps influence on recent tokens.",
        paper=DEPTH,
    ),
    "rollout.encoding": jb.Proposition(
        "Depth, Proposition 4.4: position encodings",
        rf"Add to monotone attention a bias $b_{{ij}}$ that never falls with $j$. Then {_MASS} does not rise.",
        "An encoding such as ALiBi moves influence away from the start.",
        paper=DEPTH,
    ),
    "rollout.content": jb.Proposition(
        "Depth, Proposition 4.5: content",
        rf"Add $\delta$ to each token's score for itself. Against $\delta = 0$, {_MASS} is no higher if "
        r"$\delta \ge 0$, and no lower if $\delta \le 0$.",
        "Tokens that attend to themselves keep influence recent, and tokens that avoid themselves push it back.",
        paper=DEPTH,
        figure="rollout.content.positive",
    ),
    "rollout.no-collapse": jb.Proposition(
        "Depth, Theorem 5.4(i): no collapse",
        r"If $A_{ij} \ge \varepsilon$ on the mask, then $P_{ii} \ge \prod_t (1 - (1 - \varepsilon) \lambda_t)$. That "
        r"stays positive if $\sum_t \lambda_t$ is finite.",
        "If attention's share shrinks fast enough with depth, every token keeps some of its own influence.",
        paper=DEPTH,
        figure="rollout.no-collapse.limit",
        proofs=["rollout.no-collapse.every-depth"],
    ),
    "rollout.collapse rollout.window-rate": jb.Proposition(
        "Depth, Theorem 5.4(ii): collapse",
        r"Under the causal mask with $A_{ij} \ge \varepsilon$, "
        r"$P_{ij} \le \exp\left(-(j - 1) \varepsilon \sum_t \lambda_t\right)$ for $j > 1$.",
        "If attention's shares add up without end, all influence ends on the first token.",
        paper=DEPTH,
        figure="rollout.collapse.limit",
        proofs=["rollout.collapse.every-depth"],
    ),
    "rollout.attention-only": jb.Proposition(
        "Depth: attention alone",
        r"With no residual stream, and $A_{ij} \ge \varepsilon$ under the causal mask, "
        r"$1 - F(1) \le (1 - \varepsilon)^T$ after $T$ layers. Windows and prefixes have bounds of the same kind.",
        "Without a residual stream, influence collapses onto the start at a geometric rate.",
        paper=DEPTH,
        figure="rollout.attention-only.causal",
        proofs=["rollout.attention-only.causal"],
    ),
    "published": jb.Proposition(
        "Theorems from other papers",
        meaning="Each is a template for a claim of your own. Its notes name its source.",
        figure="published.descent-rate.huber",
    ),
}
