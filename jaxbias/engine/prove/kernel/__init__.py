"""All that a proof rests on, besides JAX's tracing, FLINT and IEEE arithmetic. A fault here can prove what is false.

A term, such as 1/x, may be undefined at a point, and so may a condition on it. Three rules keep that sound:

- Unfolding a function gives its value and, apart from it, the condition under which that value exists.
- A rewrite keeps every defined value. It may give one to what had none, as x/x becomes 1.
- To show a condition is to show that it is nowhere false. With the first rule, it is then true.

Outside this package, a proof trusts `engine/meaning/`, `evaluation/tracing.py`, the methods `symbolic`, `excess`
and `allowed` of axes and relations, the ends of a dependent range, and the lines of `prover.py` and `reasons.py`
that turn a finished attempt into a verdict. The kernel cannot import `prove/tactics/`, and checks every answer that
it gives. NumPy is trusted for +, −, × and division, and each result is moved outwards by at least one float. If a
library has made the processor flush small numbers to 0, `prove` declines to run. XLA computes none of a proof's
numbers, other than fixed random keys and the places that an index picks.

What cannot be written out is an opaque term: an entry or a sum of any length (`lengths`), the result of a loop
(`loops`), a draw (`chance`) or an eigenvalue (`spectra.py`). `general.py` unfolds a trace into them. Each can be
computed at a point, so the guard checks it like any other term. To prove a goal, `generalising.py` collects lemmas
on them and puts a variable in the place of each. A rule gives a reduction: goals that together imply its own, and a
line for the reader.
"""
