"""`signserve evaluate`: how sure its figures are, and the files that it writes."""
