"""Pure: who a caller is, what they may ask for, and what they may see."""
