"""A model of the reference group, against which anyone can be judged."""
