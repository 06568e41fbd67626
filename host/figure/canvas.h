/* An RGB picture to draw on, with a small built-in font. */
#pragma once

#include "core/pool.h"

typedef struct {
    unsigned char red, green, blue;
} sl_colour;

typedef struct {
    sl_colour *pixels;
    int height, width;
} sl_canvas;

/* The size of a character's cell, in pixels. */
enum { SL_TEXT_WIDTH = 12, SL_TEXT_HEIGHT = 20 };

/* Drawing is clipped to the canvas. */
void sl_canvas_fill(sl_canvas canvas, int top, int left, int height, int width, sl_colour colour);

/* Letters are drawn as capitals. A character that the font lacks is a blank. */
void sl_canvas_text(sl_canvas canvas, int top, int left, const char *text, sl_colour colour);
