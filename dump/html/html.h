/* The report as one web page that needs nothing else. */
#ifndef QPROF_DUMP_HTML_H
#define QPROF_DUMP_HTML_H

#include "dump/formats.h"

format_writer html_write;

#endif
