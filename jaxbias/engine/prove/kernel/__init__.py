"""All that a proof rests on, besides JAX's tracing, FLINT and IEEE arithmetic. A fault here can prove what is false.

A term, such as 1/x, may be undefined at a point, and so may a condition on it. Three rules keep that sound:

- Unfolding a function gives its value and, apart from it, the condition under which that value exists.
- A rewrite keeps every defined value. It may give one to what had none, as x/x becomes 1.
- To show a condition is to show that it is nowhere false. With the first rule, it is then true.
"""
