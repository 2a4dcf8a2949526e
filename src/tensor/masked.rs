//! Masks, and the places of non-zero elements.
