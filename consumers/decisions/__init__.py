"""From probabilities to actions: the score, the three rules, and the reasons."""
