"""Read, check and migrate session journals, and derive tables of trials from them."""
