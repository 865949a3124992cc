// Preloaded into a process, it sets its wall clock off by the milliseconds in the file `clock` of its home. Timers
// do not follow, as with a real clock that is set, or a machine that wakes.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const file = join(process.env.TALARIA_HOME, "clock");
const realNow = Date.now;
Date.now = () => realNow() + (existsSync(file) ? Number(readFileSync(file, "utf8")) : 0);
