// Photos waiting in the composer.

// Whether a message without text is worth sending.
export const hasPhotos = () => false;

// Waits for uploads, empties the tray and gives [{id, url}]. Rejects with a message for the customer.
export const takePhotos = async () => [];

// Puts the photos of a refused message back.
export const restorePhotos = (photos) => {};

// Adds thumbnails to the bubble of a message that is not yet confirmed.
export const showPhotos = (bubble, photos) => {};
