"""PDFs: PDFium gives words and drawn lines, and the layout is worked out from where they stand.

The converters with a licence that we can use (anydoc, pdf-inspector, pdf_oxide and liteparse) each kept at most a third
of the paragraphs of an untagged PDF whole. `bin/bench pdfs` measures ours.
"""
