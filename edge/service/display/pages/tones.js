// The tones, and which alarms are silenced.

// Each note has its start and length in seconds, and its pitch. A fault's tone starts late, to let a brief one pass.
const TONES = {
  notice: { everyS: 4, loudness: 0.35, notes: [[0, 0.35, 660]] },
  fault: { everyS: 3, loudness: 0.6, notes: [[0.5, 0.3, 440], [0.85, 0.45, 330]] },
  warning: { everyS: 1.2, loudness: 0.7, notes: [[0, 0.16, 880], [0.24, 0.16, 880]] },
  brake: { everyS: 0.28, loudness: 1, notes: [[0, 0.12, 1320], [0.14, 0.12, 990]] },
};
const ORDER = Object.keys(TONES);
const FADE_S = 0.01;

export class Speaker {
  #context = new AudioContext();
  #playing = null;

  constructor(onChange) {
    this.#context.onstatechange = onChange;
  }

  // A browser plays nothing until the page has been touched.
  get isMute() {
    return this.#context.state !== "running";
  }

  turnOn() {
    this.#context.resume();
  }

  // Until another alarm, or none, is given. Each alarm's tone starts from its beginning.
  play(alarm) {
    const wanted = alarm && !this.isMute ? `${alarm.key} ${alarm.tone}` : undefined;
    if (wanted === this.#playing?.wanted) return;
    this.#playing?.source.stop();
    this.#playing = wanted && { wanted, source: this.#start(alarm.tone, true) };
  }

  test() {
    if (!this.#playing) this.#start("notice", false);
  }

  #start(tone, loop) {
    const { everyS, loudness, notes } = TONES[tone], rate = this.#context.sampleRate;
    const buffer = this.#context.createBuffer(1, everyS * rate, rate), samples = buffer.getChannelData(0);
    for (const [startS, lengthS, hertz] of notes) {
      for (let index = 0; index < lengthS * rate; index++) {
        const time = index / rate, phase = 2 * Math.PI * hertz * time;
        const level = loudness * Math.min(time / FADE_S, (lengthS - time) / FADE_S, 1);
        // An overtone carries through an engine's noise, and out of a small loudspeaker.
        samples[Math.round(startS * rate) + index] = level * (0.75 * Math.sin(phase) + 0.25 * Math.sin(3 * phase));
      }
    }
    const source = new AudioBufferSourceNode(this.#context, { buffer, loop });
    source.connect(this.#context.destination);
    source.start();
    return source;
  }
}

export class Alarms {
  #present = [];
  // By key, the rank at which each was silenced, or to which it has fallen since.
  #silenced = new Map();

  hear(news) {
    const distances = news.figures.alarms_m ?? {};
    this.#present = Object.entries(news.alarms).map(([key, alarm]) => ({ key, ...alarm }));
    if (news.state === "fault") this.#present.push({ key: "fault", tone: "fault", rank: 0, name: "the fault" });
    const weight = ({ tone, rank }) => 10 * ORDER.indexOf(tone) + rank;
    this.#present.sort((a, b) => weight(b) - weight(a) || distances[a.key] - distances[b.key]);
    const quiet = this.#present.filter(({ key, rank }) => rank <= this.#silenced.get(key));
    // A fault hides the obstacles, and does not end them.
    const hidden = [...this.#silenced].filter(([key]) => news.state === "fault" && !(key in news.alarms));
    this.#silenced = new Map([...hidden, ...quiet.map(({ key, rank }) => [key, rank])]);
  }

  get sounding() {
    return this.#present.find(({ key }) => !this.#silenced.has(key));
  }

  get silenced() {
    return this.#present.find(({ key }) => this.#silenced.has(key));
  }

  // Only the alarm that the driver meant, although another may have come while the finger was on its way.
  silence({ key, rank }) {
    this.#silenced.set(key, rank);
  }
}
