// What every page has: the state, which turns to FAULT by itself, and the palette.

import { Feed } from "./live.js";

const COVER_LATER_MS = 50;

export const $ = (selector, parent = document) => parent.querySelector(selector);

// Only ever as text, since names come from users. What has not changed is left, and so stays selected.
export function write(element, text) {
  if (element.textContent !== (text ?? "")) element.textContent = text ?? "";
}

export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

const fault = (words) => ({ state: "fault", words, notes: [], alarms: {}, figures: {} });

// `show` gets the news as it may be shown, the same as it may be heard, and whether the picture is live.
// With `needsPicture`, a picture that has stopped is a fault, which only DANGER outranks.
export function watch({ show, pictureQuery, takePicture, needsPicture = false }) {
  const newsFeed = new Feed(), pictureFeed = new Feed();
  let news, timer, cover;

  function update() {
    const isLive = pictureFeed.leftMs > 0;
    let leftMs = newsFeed.leftMs;
    let heard = leftMs > 0 ? news : fault(newsFeed.refusal || "No news from the unit");
    if (needsPicture && !document.hidden && ["clear", "caution"].includes(heard.state)) {
      leftMs = Math.min(leftMs, pictureFeed.leftMs);
      if (!isLive) heard = { ...heard, ...fault("No live picture"), alarms: heard.alarms, name: null };
    }
    // A browser shows a hidden page's last look for a moment when it returns.
    const shown = document.hidden ? fault("This page is in the background") : heard;
    showState(shown);
    show(shown, heard, isLive);

    clearTimeout(timer);
    const due = [newsFeed.leftMs, pictureFeed.leftMs].filter((each) => each > 0);
    if (leftMs > 0) due.push(leftMs);
    if (due.length || heard.state !== "fault") timer = setTimeout(update, due.length ? Math.min(...due) + 1 : 0);
    cover?.cancel();
    if (shown.state !== "fault") cover = coverAfter(Math.max(leftMs, 0) + COVER_LATER_MS);
  }

  document.addEventListener("visibilitychange", update);
  newsFeed.follow("news", () => ({}), (body) => (news = body), update);
  pictureFeed.follow("picture", () => (document.hidden ? null : pictureQuery()), takePicture, update);
  return update;
}

// The browser's compositor runs this, even while the page's script hangs.
function coverAfter(ms) {
  return $("#cover").animate({ opacity: [0, 0, 1, 1], offset: [0, 0.5, 0.51, 1] }, { duration: 2 * ms, fill: "forwards" });
}

function showState(news) {
  $("#banner").className = news.state;
  $("#advice").className = news.urgency ?? "";
  write($("#state"), news.state.toUpperCase());
  write($("#name"), news.name);
  write($("#words"), news.words);
  write($("#advice"), news.advice);
  write($("#notes"), news.notes.join(" · "));
}

function usePalette(name) {
  document.documentElement.className = name;
  write($("#palette"), name === "night" ? "Day" : "Night");
}

$("#palette").onclick = () => {
  usePalette(document.documentElement.className === "night" ? "day" : "night");
  localStorage.palette = document.documentElement.className;
};
usePalette(localStorage.palette ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "night" : "day"));
