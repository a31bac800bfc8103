// The page's entry point.

import "./clip.js";
import "./live.js";
import "./teach.js";
import { choose } from "./vocabulary.js";

choose(new URLSearchParams(location.search).get("vocabulary") ?? undefined);
