"""A three-way merge of a folder with a scope. The server does the merging, and the folder keeps the state."""
