"""Write a session's journal and derived files, and resume from them."""
