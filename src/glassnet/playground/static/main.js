// Joins the parts. The server trains and computes; this page sends commands, and draws the frames that come back.

/** @import {Frame, Scene} from "./types.js" */
import { connectControls, showProgress, showSettings } from "./controls.js";
import { drawCurves } from "./curves.js";
import { get } from "./dom.js";
import { connectDrawing, showPens } from "./drawing.js";
import { connectFiles, download, showProblem, showText } from "./files.js";
import { drawn, latest, listen } from "./link.js";
import { connectMap, drawMap, showMapKeys } from "./map.js";
import { connectNetwork, drawNetwork } from "./network.js";
import { connectProbe, drawProbe, showProbeMenus } from "./probe.js";
import { drawScores, showFindings } from "./scores.js";
import { connectSteps, showRowChoice, showStep } from "./steps.js";

const PATIENCE = 700; // Milliseconds without an answer, before the page says that it is waiting.

/** @type {Scene} The latest to arrive. It is shown only with the frame that follows it. */
let coming;
/** @type {{scene: Scene, frame: Frame} | undefined} */
let shown;
let [planned, fresh, problemAt, answeredAt] = [false, false, 0, 0];

function redraw() {
  if (!planned) requestAnimationFrame(draw);
  planned = true;
}

function draw() {
  planned = false;
  if (!shown) return;
  const { scene, frame } = shown;
  const { step, probe } = frame;
  const [isNew, answered] = [fresh, frame.seen === latest()];
  fresh = false;
  if (isNew) drawn(); // The server works on the next frame while this one is drawn.
  const mode = step ? "step" : probe ? "probe" : "watch";
  if (document.body.dataset.mode !== mode) document.body.dataset.mode = mode;

  showProgress(scene, frame);
  showPens(scene);
  if (answered && isNew && (!frame.playing || document.body.ariaBusy === "true")) {
    showSettings(scene, frame);
    showMapKeys(scene);
    if (probe) showProbeMenus(scene, frame, probe);
    if (step) showRowChoice(step);
    document.body.ariaBusy = "false";
  }
  drawNetwork(scene, frame);
  if (probe) drawProbe(probe);
  if (step) showStep(scene, frame, step);
  else {
    drawMap(scene, frame);
    drawCurves(scene, frame, redraw);
  }
  if (mode === "watch") {
    drawScores(scene, frame);
    showFindings(frame);
  }
  if (isNew) dispatchEvent(new CustomEvent("glassnet-frame", { detail: frame }));
}

/** @param {any} message */
function receive(message) {
  if (message.kind === "scene") coming = message;
  else if (message.kind === "script") showText("The same run, in Python", message.text);
  else if (message.kind === "model") download(message.name, message.bytes);
  else if (message.kind === "frame") {
    if (message.seen > problemAt) {
      showProblem("");
      problemAt = Number.POSITIVE_INFINITY;
    }
    [shown, fresh] = [{ scene: coming, frame: message }, true];
    redraw();
  } else {
    problemAt = message.seen;
    showProblem(message.text);
  }
}

function end() {
  document.body.classList.add("ended");
  for (const part of document.querySelectorAll("header, aside, main")) part.toggleAttribute("inert", true);
  document.body.ariaBusy = "false";
  if (shown || get("problem").hidden)
    showProblem('The playground has stopped. Run "glassnet play" again, and reload this page.');
}

document.body.ariaBusy = "true";
setInterval(() => {
  if (document.body.ariaBusy !== "true") answeredAt = performance.now();
  get("busy").hidden = performance.now() - answeredAt < PATIENCE;
}, 200);

connectControls();
connectFiles(() => coming.limits.upload);
connectNetwork(redraw);
connectMap();
connectDrawing(redraw);
connectProbe();
connectSteps();
const resizing = new ResizeObserver(redraw);
for (const plot of document.querySelectorAll(".plot")) resizing.observe(plot);
listen(receive, end);
