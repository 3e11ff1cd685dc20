"""`infeed report`: runs side by side, by time and cost to an accuracy."""
