// The page's entry point. Each part draws itself from state.js, which sync.js keeps true to the server.

import "./archive.js";
import "./banners.js";
import "./clip.js";
import "./desk-grammar.js";
import "./desk.js";
import "./examples.js";
import "./practice.js";
import "./sentence.js";
import "./stage.js";
import "./teach.js";
import "./transcript.js";
import "./words.js";
import { refresh } from "./sync.js";

refresh();
