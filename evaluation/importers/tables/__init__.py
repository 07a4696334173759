"""Plain tables, read on one rule: rows that differ are never pooled.

Each column has one role. A label fills a field of the evaluation, a setting becomes a param, and a
result becomes a metric. A counter makes its rows samples of one evaluation, and a note becomes a tag.

The heading decides wherever it can, since a base and a target share their headings and must be read
alike. Only a column whose heading says nothing is judged by its values, and a table is refused where
those could be read in two ways.

`header` finds the table and `columns` cuts it up. `roles` decides, with the help of `headings`, `labels`,
`outcomes`, `outputs`, `capacities`, `sweeps` and `shapes`. `figures` gathers the results into metrics.
`rows` makes an evaluation of each row, from its `cells`, `quantities` and `measurements`, and `repeats`
joins those that are samples.
`explaining` tells the user how the table was read.
"""
