"""From predictions to findings: shares, evaluation and agreement."""
