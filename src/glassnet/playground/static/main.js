// Joins the parts. Python trains and computes; this page sends commands, and draws the frames that come back.

/** @import {Frame, Memory, Scene} from "./types.js" */
import { useColours } from "./colours.js";
import { connectControls, showProgress, showSettings } from "./controls.js";
import { drawCurves } from "./curves.js";
import { get, write } from "./dom.js";
import { connectDrawing, showPens } from "./drawing.js";
import { connectFiles, download, forgetOldProblem, showAwaited, showProblem, showText } from "./files.js";
import { showFindings } from "./findings.js";
import { drawGallery } from "./gallery.js";
import { connectKeys } from "./keys.js";
import { drawn, latest, listen } from "./link.js";
import { connectMap, drawMap, showMapKeys } from "./map.js";
import { connectMemory, remember, reopen } from "./memory.js";
import { connectNetwork, drawNetwork } from "./network.js";
import { connectProbe, drawProbe, moveFocus, showProbeMenus } from "./probe.js";
import { connectReading, showReading } from "./reading.js";
import { drawScores } from "./scores.js";
import { connectSteps, showRowChoice, showStep } from "./steps.js";

const PATIENCE = 700; // Milliseconds without an answer, before the page says that it is waiting.
const TALL = 12; // Units in a column, above which the step-through gives the diagram the page's whole height.

/** @type {Scene} The latest to arrive. It is shown only with the frame that follows it. */
let coming;
/** @type {Memory} */
let memory;
/** @type {{scene: Scene, frame: Frame} | undefined} */
let shown;
let [planned, fresh, openedAt, answeredAt] = [false, false, 0, 0];

function redraw() {
  if (!planned) requestAnimationFrame(draw);
  planned = true;
}

function draw() {
  planned = false;
  if (!shown) return;
  const { scene, frame } = shown;
  const { step, probe } = frame;
  const [isNew, answered] = [fresh, frame.seen >= latest() && !frame.replaying];
  fresh = false;
  if (isNew) drawn(); // Python works on the next frame while this one is drawn.
  const [before, mode] = [document.body.dataset.mode, step ? "step" : probe ? "probe" : "watch"];
  const focused = document.activeElement;
  if (before !== mode) document.body.dataset.mode = mode;
  document.body.classList.toggle("tall", Math.max(...frame.widths) > TALL);
  if (before !== mode && mode !== "probe") document.querySelector("main")?.scrollTo(0, 0);
  if (before !== mode) moveFocus(focused, mode);

  useColours(scene.colours);
  showProgress(scene, frame);
  showPens(scene);
  if (answered && isNew && (!frame.playing || document.body.ariaBusy === "true")) {
    showSettings(scene, frame);
    showReading(scene, frame.seen);
    showMapKeys(scene);
    showAwaited(frame.awaited);
    if (probe) showProbeMenus(scene, frame, probe);
    if (step) showRowChoice(step);
    document.body.ariaBusy = "false";
  }
  drawNetwork(scene, frame);
  if (probe) drawProbe(probe);
  if (step) showStep(scene, frame, step);
  else {
    showFindings(scene, frame);
    drawCurves(scene, frame, memory.pins, redraw);
    drawScores(scene, frame);
    if (frame.regions.gallery) drawGallery(scene, frame, frame.regions.gallery);
    else drawMap(scene, frame);
  }
  if (isNew) dispatchEvent(new CustomEvent("glassnet-frame", { detail: frame }));
}

/** @param {any} message */
function onMessage(message) {
  if (message.kind === "scene") coming = message;
  else if (message.kind === "script") showText("The same run, in Python", message.text, message.name);
  else if (message.kind === "model") download(message.name, message.bytes);
  else if (message.kind !== "frame") showProblem(message.text, message);
  else {
    memory = message.memory ?? memory;
    if (message.seen < openedAt || !coming || !memory) return drawn(); // It is not yet of this page's set-up.
    remember(memory, message);
    forgetOldProblem(message.seen);
    [shown, fresh] = [{ scene: coming, frame: message }, true];
    redraw();
  }
}

/** @param {boolean} ended */
function showEnded(ended) {
  document.body.classList.toggle("ended", ended);
  for (const part of document.querySelectorAll("header, aside, main")) part.toggleAttribute("inert", ended);
}

function onOpen() {
  showEnded(false);
  reopen();
  openedAt = latest();
}

/** @param {boolean} refused */
function onEnd(refused) {
  showEnded(true);
  document.body.ariaBusy = "false";
  if (!refused) showProblem('The playground has stopped. Run "glassnet play" again, and this page will carry on.');
}

document.body.ariaBusy = "true";
setInterval(() => {
  if (document.body.ariaBusy !== "true") answeredAt = performance.now();
  get("busy").hidden = performance.now() - answeredAt < PATIENCE;
  const starting = "Starting… The very first start compiles the engine, which takes a while.";
  write("busy", shown ? (shown.frame.replaying ? "Training back to where you were…" : "Working…") : starting);
}, 200);

connectControls();
connectKeys();
connectMemory();
connectFiles(() => coming.limits.upload);
connectReading();
connectNetwork(redraw);
connectMap();
connectDrawing(redraw);
connectProbe();
connectSteps();
const resizing = new ResizeObserver(redraw);
for (const plot of document.querySelectorAll(".plot")) resizing.observe(plot);
listen({ onOpen, onMessage, onEnd });
