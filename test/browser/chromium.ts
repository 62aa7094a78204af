import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { atEnd } from "../node/processes.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export async function launchChromium() {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM || onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("No Chromium is on PATH. Install it, or set CHROMIUM to its executable.");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  atEnd(() => browser.close());
  return browser;
}
