"""Rewards that are fitted beforehand and then never change: OffGAN, SeqAvg and SeqPrd."""
