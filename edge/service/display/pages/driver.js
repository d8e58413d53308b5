import { Easel, colourOf, decode } from "./easel.js";
import { $, watch, write } from "./page.js";
import { Alarms, Speaker } from "./tones.js";

const BOX_CLEARANCE_PX = 4;

let picture = {}, look = {}, aimedAt;
const easel = new Easel($("#picture"), draw), alarms = new Alarms(), button = $("#silence");
const speaker = new Speaker(() => update());
const update = watch({
  needsPicture: true,
  pictureQuery: () => ({}),
  async takePicture(body) {
    const [image, enlarged] = await Promise.all([decode(body.image), decode(body.enlarged)]);
    picture = { ...body, image, enlarged };
  },
  show(news, heard, isLive) {
    alarms.hear(heard);
    speaker.play(alarms.sounding);
    showButton();
    write($("#camera"), news.camera);
    const { distance_m, sight_m, speed_kmh, is_assumed } = news.figures;
    showFigure($("#distance"), distance_m, is_assumed);
    showFigure($("#sight"), sight_m, is_assumed);
    showFigure($("#speed"), speed_kmh);
    // For a moment after a change of camera, the picture is still the other one's.
    const before = look;
    look = { picture, state: news.state, isLive: isLive && picture.camera === (news.camera ?? picture.camera) };
    if (Object.keys(look).some((key) => look[key] !== before[key])) draw();
  },
});

function showFigure(tile, value, isAssumed) {
  const isKnown = typeof value === "number";
  tile.classList.toggle("unknown", !isKnown);
  write($("b", tile), isKnown ? value.toFixed(0) : "–");
  $("mark", tile)?.toggleAttribute("hidden", !(isKnown && isAssumed));
}

function showButton() {
  const { sounding, silenced } = alarms;
  const [style, title, detail] =
    speaker.isMute ? ["mute", "Sound is off", "Tap to turn it on"]
    : sounding ? ["sounding", "Silence", sounding.name]
    : silenced ? ["", "Silenced", silenced.name]
    : ["", "Sound is on", "Tap to test it"];
  button.className = style;
  write($("b", button), title);
  write($("span", button), detail);
}

function draw() {
  const { image, corridor, hazards = [], enlarged } = picture, { pen } = easel;
  easel.begin(image);
  if (!image || !look.isLive) return easel.veil("No live picture");
  if (look.state === "fault") return;
  const boxes = hazards.map(({ box }) => {
    const [[x0, y0], [x1, y1]] = box.map((corner) => easel.at(corner)), gap = BOX_CLEARANCE_PX;
    return [x0 - gap, y0 - gap, x1 - x0 + 2 * gap, y1 - y0 + 2 * gap];
  });
  if (corridor) easel.shape(corridor, { fill: colourOf(look.state, 0.18), stroke: colourOf(look.state), holes: boxes });
  easel.taken.push(...boxes);
  if (enlarged) {
    const side = Math.min(picture.inset_share * easel.height, 0.4 * easel.width), gap = 0.02 * easel.height;
    const isInTheWay = boxes.some(([x, y]) => x < easel.left + side + gap && y < easel.top + side + gap);
    const inset = [easel.left + (isInTheWay ? easel.width - side - gap : gap), easel.top + gap, side, side];
    pen.drawImage(enlarged, ...inset);
    Object.assign(pen, { strokeStyle: colourOf(hazards[0].state), lineWidth: 4 });
    pen.strokeRect(...inset);
    easel.taken.push(inset);
  }
  hazards.forEach(({ state, words }, index) => {
    const [x, y, across, down] = boxes[index];
    Object.assign(pen, { strokeStyle: colourOf(state), lineWidth: 3 });
    pen.strokeRect(x, y, across, down);
    easel.label(words, colourOf(state), colourOf(`on-${state}`), (width, height) => [
      [x + (across - width) / 2, y - height - 3], [x + across + 3, y], [x - width - 3, y], [x, y + down + 3],
    ]);
  });
}

button.onpointerdown = button.onkeydown = () => (aimedAt = { alarm: alarms.sounding });
button.onclick = () => {
  const alarm = aimedAt ? aimedAt.alarm : alarms.sounding;
  aimedAt = null;
  // The tap that turns the sound on must not silence what was never heard.
  if (alarm && !speaker.isMute) alarms.silence(alarm);
  else speaker.test();
  update();
};
for (const gesture of ["click", "keyup"]) document.addEventListener(gesture, () => speaker.turnOn());

const keepScreenOn = () => navigator.wakeLock?.request().catch(() => {});
document.addEventListener("visibilitychange", keepScreenOn);
keepScreenOn();
