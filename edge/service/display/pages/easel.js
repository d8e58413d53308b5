// Draws a picture and what is marked on it. Points are in shares of the picture's width and height.

const palette = getComputedStyle(document.documentElement);

export const colourOf = (name, alpha = 1) => `rgb(${palette.getPropertyValue(`--${name}`)} / ${alpha})`;

export async function decode(url) {
  if (!url) return null;
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  return image;
}

export class Easel {
  constructor(canvas, redraw) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d", { alpha: false });
    new ResizeObserver(redraw).observe(canvas);
  }

  // From here on, lengths are in CSS pixels.
  begin(image) {
    const { canvas, pen } = this, { clientWidth: width, clientHeight: height } = canvas;
    const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.fillStyle = "#000";
    pen.fillRect(0, 0, width, height);
    const scale = image ? Math.min(width / image.width, height / image.height) : 0;
    [this.width, this.height] = image ? [image.width * scale, image.height * scale] : [width, height];
    [this.left, this.top] = [(width - this.width) / 2, (height - this.height) / 2];
    this.textPx = Math.min(Math.max(this.width / 42, 12), 26);
    this.taken = [];
    if (image) pen.drawImage(image, this.left, this.top, this.width, this.height);
  }

  at([x, y]) {
    return [this.left + x * this.width, this.top + y * this.height];
  }

  pointOf(event) {
    return [(event.offsetX - this.left) / this.width, (event.offsetY - this.top) / this.height];
  }

  // Within the picture, and outside the `holes`, which are rectangles.
  shape(points, { stroke, fill, width = 2, dash = [], holes = [] }) {
    const { pen } = this;
    pen.save();
    for (const hole of [null, ...holes]) {
      pen.beginPath();
      pen.rect(this.left, this.top, this.width, this.height);
      if (hole) pen.rect(...hole);
      pen.clip("evenodd");
    }
    pen.beginPath();
    for (const point of points) pen.lineTo(...this.at(point));
    Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width, lineJoin: "round" });
    pen.setLineDash(dash);
    if (fill) pen.closePath(), pen.fill();
    if (stroke) pen.stroke();
    pen.restore();
  }

  // At the first of the places where it covers nothing that is `taken`, or not at all.
  // `places` gets its width and height, and gives top left corners.
  label(text, ground, ink, places) {
    const { pen, textPx } = this;
    pen.font = `600 ${textPx}px system-ui, sans-serif`;
    const [width, height] = [Math.min(pen.measureText(text).width + 0.7 * textPx, this.width), 1.4 * textPx];
    const within = (value, least, most) => Math.max(Math.min(value, most), least);
    const place = places(width, height)
      .map(([x, y]) => [within(x, this.left, this.left + this.width - width), within(y, this.top, this.top + this.height - height)])
      .find(([x, y]) => !this.taken.some(([x0, y0, w, h]) => x < x0 + w && x0 < x + width && y < y0 + h && y0 < y + height));
    if (!place) return;
    this.taken.push([...place, width, height]);
    pen.fillStyle = ground;
    pen.fillRect(...place, width, height);
    Object.assign(pen, { fillStyle: ink, textBaseline: "middle" });
    pen.fillText(text, place[0] + 0.35 * textPx, place[1] + 0.54 * height, width - 0.7 * textPx);
  }

  // Dims the picture, so that nobody takes it for the present.
  veil(text) {
    this.shape([[0, 0], [1, 0], [1, 1], [0, 1]], { fill: "rgb(20 20 20 / .7)" });
    const [x, y] = this.at([0.5, 0.5]);
    this.taken = [];
    this.label(text, "#000", "#fff", (width, height) => [[x - width / 2, y - height / 2]]);
  }
}
