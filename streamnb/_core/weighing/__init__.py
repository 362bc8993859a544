"""The blend: a weighted sum of terms, with weights learnt from the log loss."""
