"""One function for each thing that a person can do or look at.

Pages, commands and chat all call these. Each takes the `App`, opens its own transactions, and
refuses a site that its `Reviewer` may not review. One without a `Reviewer` is the operator's
alone. A function that takes a `Connection` is a shared step of other services.
"""
