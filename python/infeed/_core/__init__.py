"""What every other part uses: errors, checks of arguments, the log and trees of values."""
