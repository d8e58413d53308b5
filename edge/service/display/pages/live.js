// Asks the unit, and knows how old each answer is.

// An answer counts for this long from when it was true. FAULT is then on the screen within a second.
const TRUST_MS = 900;
const PATIENCE_MS = 3000;
const RETRY_MS = 300;
const VIEWER = Math.random().toString(36).slice(2);

export class Refusal extends Error {}

export async function ask(path, query) {
  // A login in the page's own address must not be part of a request's.
  const url = new URL(`${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const response = await fetch(url, { headers: { Viewer: VIEWER }, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

// Each answer is asked for after the last has been shown, so none can queue and grow old on the way.
export class Feed {
  refusal = "";
  #askedAt = [-Infinity, -Infinity];
  #waitedMs = 0;

  // One clock stops while the computer sleeps, and the other can be set back.
  get leftMs() {
    const [steady, wall] = this.#askedAt;
    return TRUST_MS + this.#waitedMs - Math.max(performance.now() - steady, Date.now() - wall);
  }

  // `query` gives null while nothing is wanted. `take` gets each answer that has news, and `then` follows every try.
  async follow(path, query, take, then) {
    for (let known = ""; ; ) {
      const wanted = query(), askedAt = [performance.now(), Date.now()];
      let hasAnswer = false;
      try {
        if (wanted) {
          const response = await ask(path, { ...wanted, known }), body = await response.json();
          if (body) await take(body, wanted);
          known = response.headers.get("Version");
          [this.#askedAt, this.#waitedMs] = [askedAt, Number(response.headers.get("Waited"))];
          hasAnswer = true;
        } else known = "";
        this.refusal = "";
      } catch (error) {
        this.refusal = error instanceof Refusal ? error.message : "";
      }
      if (wanted) then();
      if (!hasAnswer) await pause();
    }
  }
}

function pause() {
  return new Promise((resume) => {
    const over = new AbortController(), end = () => (over.abort(), resume());
    document.addEventListener("visibilitychange", end, { signal: over.signal });
    setTimeout(end, RETRY_MS);
  });
}
