#!/usr/bin/env node
// Starts this platform's belay. It gets these very streams, so no byte of a call passes through Node.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

// Windows on Arm runs the x64 binary.
const [platform, name] =
  process.platform === "win32" ? ["win32-x64", "belay.exe"] : [`${process.platform}-${process.arch}`, "belay"];
const binary = fileURLToPath(new URL(`${platform}/${name}`, import.meta.url));

/** @param {string} why */
function fail(why) {
  console.error(`failed no_binary: ${why}`);
  process.exit(1);
}

if (!existsSync(binary)) fail(`this package has no belay for ${platform}. Build it from source, with Go`);

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`${binary} cannot be started: ${error.message}. Install the package again`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  // A Windows console tells the child itself, and kill() there would not let it close its session.
  process.on(signal, () => process.platform === "win32" || child.kill(signal));
}
