"""What a program does: heatmaps, traces, test returns and the worth of its parts."""
