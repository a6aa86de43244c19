"""How the process uses its cores, its memory and its output."""
