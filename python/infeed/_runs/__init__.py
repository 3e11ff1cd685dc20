"""Records of training runs, and the report that compares them."""
