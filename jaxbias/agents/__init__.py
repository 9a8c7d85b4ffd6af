"""Tasks for any model that answers a prompt, and the remedies for what they find."""
