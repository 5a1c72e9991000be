"""The `ogive` command, which computes a histogram or a KDE of the columns of a file.

`main` parses the `arguments`, and `files` opens a reader (`delimited`, `json_lines`, `parquet` or `npy`) that
implements `table.Table`. `samples` turns the reader's batches of rows into samples for `hist` or `kde`.
`report` prints the result, with `terminal` for text charts, and `picture` saves a plot.

A field is one entry of a table's row. Messages call it a cell, as spreadsheets do.
"""
