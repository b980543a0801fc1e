// The browser's half of ColabCamera. It runs in a cell's output page.
window.droidlabCamera ??= (() => {
  // The camera's light must go out even if the runtime dies before it can call close().
  const IDLE_MILLISECONDS = 30000;
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  const button = Object.assign(document.createElement("button"), { textContent: "Stop (q)" });
  const canvas = document.createElement("canvas");
  const panel = document.createElement("div");
  video.style.cssText = "height: 48px; margin-right: 8px; vertical-align: middle";
  panel.append(video, button);
  let starting = null;
  let stopped = false;
  let idle;

  function close() {
    clearTimeout(idle);
    // Permission may be granted after Python has given up waiting for it.
    starting?.then((stream) => stream.getTracks().forEach((track) => track.stop()), () => {});
    starting = null;
    panel.remove();
  }

  function stop() {
    stopped = true;
    close();
  }

  async function withCamera(answer) {
    try {
      if (stopped) return {};
      starting ??= navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480 } });
      const stream = await starting;
      if (!stream.active) throw new DOMException("", "Ended");
      if (video.srcObject !== stream) {
        video.srcObject = stream;
        document.body.prepend(panel);
        button.focus({ preventScroll: true });
      }
      await video.play();
      clearTimeout(idle);
      idle = setTimeout(close, IDLE_MILLISECONDS);
      return answer();
    } catch (error) {
      close();
      return stopped ? {} : { error: error.name };
    }
  }

  function open() {
    stopped = false;
    return withCamera(() => ({}));
  }

  function grab() {
    return withCamera(() => {
      canvas.width = video.videoWidth;
      canvas.height = video.videoHeight;
      canvas.getContext("2d").drawImage(video, 0, 0);
      return { jpeg: canvas.toDataURL("image/jpeg", 0.85).split(",")[1] };
    });
  }

  button.onclick = stop;
  document.addEventListener("keydown", (event) => event.key.toLowerCase() === "q" && stop());
  return { open, grab, close };
})();
