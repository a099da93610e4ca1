"""Running a trained policy on user acts from outside the simulator."""
