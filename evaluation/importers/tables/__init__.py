"""Plain tables, read on one rule: rows that differ are never pooled.

Each column has one role. A label fills a field of the evaluation, a setting becomes a param, and a
result becomes a metric. A counter makes its rows samples of one evaluation, and a note becomes a tag.

The heading decides wherever it can, since a base and a target share their headings and must be read
alike. Only a column whose heading says nothing is judged by its values, and a table is refused where
those could be read in two ways.

`formats.csv` takes a file through these steps:

1. `header` finds the table, and `columns` cuts it up.
2. `roles` gives each column its role. `headings` and `labels` go by the heading, and `sweeps` by the
   values, whose patterns `shapes` knows. `outcomes` recognizes a status, `outputs` text that a run
   put out, `options` what only a person can have set, and `capacities` a machine's memory.
3. `figures` gathers the columns of results into metrics.
4. `explaining` tells the user how the table was read.
5. `rows` makes an evaluation of each row, with labels and settings from `cells` and metrics from
   `measurements`. `quantities` parses a cell such as `12.5 ms`.
6. `repeats` joins the rows that are samples of one evaluation.
"""
