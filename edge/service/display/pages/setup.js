import { Easel, colourOf, decode } from "./easel.js";
import { Refusal, ask } from "./live.js";
import { $, make, watch, write } from "./page.js";

const RAILS = "#19e3ff", MASK = "#ff4fd8";
// The magnifier shows this share of the picture's height.
const LENS_SHARE = 0.08;
// A click this near to the picture's edge, or to a mask's first corner, is on it.
const SNAP_PX = 10;
const VALUES = {
  field_of_view_deg: ["Field of view", (value) => `${value.toFixed(1)}°`],
  gauge_m: ["Gauge", (value) => `${value.toFixed(3)} m`],
  vehicle_width_m: ["Vehicle's width"],
  margin_m: ["Margin"],
  camera_height_m: ["Camera's height"],
  camera_offset_m: ["Camera's offset, to the right"],
  horizon: ["Horizon, from the top", (value) => `${(100 * value).toFixed(0)}%`],
};

let picture = {}, isHeld = false, wasLive, feet, masks, corners, asked = 0;
const easel = new Easel($("#picture"), draw), cameras = $("#cameras");
const tool = () => $("[name=tool]:checked").value;

watch({
  pictureQuery: () => (isHeld ? null : { camera: cameras.value }),
  async takePicture(body, { camera }) {
    const image = await decode(body.image);
    if (isHeld || camera !== cameras.value) return;
    picture = { ...body, image };
    if (image) $(".screen").style.setProperty("--aspect", image.width / image.height);
    if (body.values) showValues(body.values);
    write($("#doubt"), body.advice);
    draw();
  },
  show(news, heard, isLive) {
    if (isLive !== wasLive) (wasLive = isLive), draw();
  },
});

function showValues(values) {
  const rows = Object.entries(VALUES).map(([key, [name, form = (value) => `${value.toFixed(2)} m`]]) => {
    const { value, source } = values[key];
    const cells = [name, form(value), source === "assumed" ? make("mark", "", source) : source];
    return make("tr", "", ...cells.map((cell) => make("td", "", cell)));
  });
  $("#values").replaceChildren(...rows);
}

function draw() {
  const { image, corridor, margin, rails = [], horizon, marks = [], problem } = picture;
  easel.begin(image);
  if (!image || !(wasLive || isHeld)) return easel.veil("No live picture");
  const tag = (text, places) => easel.label(text, "rgb(0 0 0 / .65)", "#fff", places);
  easel.textPx = Math.max(0.7 * easel.textPx, 11);
  const notes = [isHeld && "Held", problem].filter(Boolean).join(" · ");
  if (notes) easel.label(notes, colourOf("caution"), colourOf("on-caution"), () => [easel.at([0.01, 0.02])]);
  if (corridor) {
    easel.shape(margin, { stroke: colourOf("caution"), width: 1.5, dash: [6, 5] });
    easel.shape(corridor, { stroke: colourOf("clear"), fill: colourOf("clear", 0.12) });
    easel.shape([[0, horizon], [1, horizon]], { stroke: "#fff", width: 1, dash: [8, 6] });
    const [x, y] = easel.at([0.01, horizon]);
    if (horizon >= 0) tag("horizon", (_, height) => [[x, y - height - 2]]);
  }
  for (const rail of rails) easel.shape(rail, { stroke: RAILS, width: 1.5 });
  for (const { line, words } of marks) {
    easel.shape(line, { stroke: "#fff", width: 1.5 });
    const [[x0, y], [x1]] = line.map((end) => easel.at(end));
    tag(words, (width, height) => [0.5, 1, 1.5, 2].flatMap((up) => [[x1 + 6, y - up * height], [x0 - 6 - width, y - up * height]]));
  }
  for (const mask of masks) easel.shape(mask, { stroke: MASK, fill: `${MASK}55` });
  easel.shape(corners, { stroke: MASK });
  easel.pen.fillStyle = MASK;
  for (const [x, y] of corners.map((corner) => easel.at(corner))) easel.pen.fillRect(x - 4, y - 4, 8, 8);
  if (feet) drawCross(easel.pen, ...easel.at(feet.point), 12);
}

function drawCross(pen, x, y, arm) {
  for (const [strokeStyle, lineWidth] of [["#000", 3], ["#fff", 1]]) {
    Object.assign(pen, { strokeStyle, lineWidth });
    pen.stroke(new Path2D(`M${x - arm} ${y}h${2 * arm}M${x} ${y - arm}v${2 * arm}`));
  }
}

// The feet keep their own picture, since the horizon moves from one to the next.
function placeFeet(point, { image, ground }) {
  feet = { point, image, ground };
  const lens = $("#lens"), pen = lens.getContext("2d"), side = LENS_SHARE * image.height;
  pen.fillRect(0, 0, lens.width, lens.height);
  pen.drawImage(image, point[0] * image.width - side / 2, point[1] * image.height - side / 2, side, side, 0, 0, lens.width, lens.height);
  drawCross(pen, lens.width / 2, lens.height / 2, lens.width / 4);
}

function hold(wanted) {
  isHeld = wanted;
  write($("#hold"), isHeld ? "Back to live" : "Hold the picture");
}

function finishMask() {
  masks.push(corners);
  corners = [];
}

async function refresh() {
  draw();
  $("#feet-tool").hidden = tool() !== "feet";
  $("#mask-tool").hidden = tool() !== "mask";
  $("#lens").hidden = !feet;
  $("#close").disabled = corners.length < 3;
  $("#undo").disabled = $("#remove").disabled = !corners.length && !masks.length;

  const turn = ++asked, distance_m = $("#measured").valueAsNumber;
  const query = { camera: cameras.value, masks: JSON.stringify(masks) };
  let answer = {}, refusal = feet && !feet.ground ? "The rails must be found in the picture. Go back to live, and click again." : "";
  if (feet?.ground && distance_m > 0) query.feet = JSON.stringify({ ...feet.ground, row: feet.point[1], distance_m });
  try {
    answer = await (await ask("settings", query)).json();
  } catch (error) {
    refusal = error instanceof Refusal ? error.message : "The unit does not answer.";
  }
  if (turn !== asked) return;
  write($("#refusal"), refusal);
  write($("#toml"), answer.toml);
  write($("#found"), query.feet && answer.toml ? `${answer.field_of_view_deg.toFixed(1)}°` : "");
}

function chooseCamera() {
  [picture, feet, corners, masks] = [{}, null, [], JSON.parse(cameras.selectedOptions[0].dataset.masks)];
  $("#values").replaceChildren();
  write($("#camera"), cameras.value);
  hold(false);
}

const inPicture = (share) => Math.min(Math.max(share, 0), 1);
const on = (selector, type, act) => $(selector).addEventListener(type, (event) => (act(event), refresh()));

on("#picture", "click", (event) => {
  if (!picture.image) return;
  const point = easel.pointOf(event), sizes = [easel.width, easel.height];
  if (tool() === "feet") return hold(true), placeFeet(point.map(inPicture), picture);
  const isNear = (share, other, axis) => Math.abs(share - other) * sizes[axis] < SNAP_PX;
  if (corners.length >= 3 && point.every((share, axis) => isNear(share, corners[0][axis], axis))) return finishMask();
  corners.push(point.map((share, axis) => [0, 1].find((edge) => isNear(share, edge, axis)) ?? +inPicture(share).toFixed(3)));
});
on("#lens", "click", ({ offsetX, offsetY, target }) => {
  const { point: [x, y], image } = feet, shift = (offset) => (offset / target.clientHeight - 0.5) * LENS_SHARE;
  placeFeet([x + (shift(offsetX) * image.height) / image.width, y + shift(offsetY)].map(inPicture), feet);
});
on("#hold", "click", () => hold(!isHeld));
on("#close", "click", finishMask);
on("#undo", "click", () => (corners.length ? corners.pop() : (corners = masks.pop())));
on("#remove", "click", () => ([masks, corners] = [[], []]));
on("#measured", "input", () => {});
on(".choice", "change", () => (corners.length >= 3 ? finishMask() : (corners = [])));
on("#cameras", "change", chooseCamera);
// A page that came over plain HTTP from another machine has no navigator.clipboard.
$("#copy").onclick = () => (getSelection().selectAllChildren($("#toml")), document.execCommand("copy"));
chooseCamera();
refresh();
