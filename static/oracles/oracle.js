// The oracle's heatmap, with some of its trajectories.

import { page } from "@/inspector/data.js";
import { Maps } from "@/inspector/maps.js";

const maps = new Maps(page.space);
maps.sides = [{ label: "Oracle", ink: "oracle", query: {} }];
maps.scores = [{ paths: page.paths }];
maps.refresh();
