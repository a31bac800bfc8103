// Opens the camera, and says in plain words why it would not.

const REASONS = {
  NotAllowedError: "The camera was refused. Allow it in this site's settings, beside the address bar, and start it again.",
  NotFoundError: "No camera was found. Connect one, or watch a demonstration instead.",
  NotReadableError: "The camera is in use by another program. Close that, and start the camera again.",
};

export async function openCamera() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers give the camera only to pages on localhost or HTTPS. Open this page at such an address.");
  }
  try {
    return await navigator.mediaDevices.getUserMedia({
      video: { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 }, frameRate: { ideal: 30 } },
    });
  } catch (error) {
    throw new Error(REASONS[error.name] ?? `The camera would not start (${error.message}).`);
  }
}
