"""The compiled numeric code of the reward models. It needs no torch."""
