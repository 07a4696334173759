"""The read-only dashboard.

A `Query` is a page's address. One of `pages` answers it with a `Page`, whose sections are the same
tables and charts that the command line shows, with links between them. `Answers` keeps what they
work out until the database changes. `rendering` makes HTML of a page, which `app` serves and
`report` gathers into one file.
"""
