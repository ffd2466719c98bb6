"""What training and imitation-projection go on from."""

from synth_engine.packing import Format

CHECKPOINT = Format("The checkpoint", "one of training", version=1)
