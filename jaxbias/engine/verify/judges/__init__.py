"""The rule of each relation: from the evidence on a block of points to what is met and what is broken."""
