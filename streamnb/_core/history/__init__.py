"""What each card, account or device did lately."""
