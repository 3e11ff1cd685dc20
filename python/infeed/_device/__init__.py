"""What the frameworks' loaders share."""
