#include "cli/console/pager.h"

#include "cli/commands/command.h"
#include "cli/private.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

struct pager {
	void (*write)(struct output *out, const char *data, size_t length);
	size_t row, column;
	bool in_escape;
	bool suspended; /* until the next prompt */
};

static void release_pager(void *state [[maybe_unused]])
{
}

static struct pager *pager_of(struct cli *cli)
{
	return cli_state(cli, sizeof(struct pager), release_pager);
}

void pager_restart(struct cli *cli)
{
	struct pager *pager = pager_of(cli);
	*pager = (struct pager){.write = pager->write};
}

/* Gives the first letter of the answer; Ctrl-C and the end of input count as "q". */
static char ask(struct cli *cli, struct output *out)
{
	static const char question[] =
		"--Type <RET> for more, q to quit, c to continue without paging--";
	pager_of(cli)->write(out, question, strlen(question));
	/* cli_wait flushes the current output, which is in the middle of being written. */
	struct output *current = cli->out, idle = {};
	cli->out = &idle;
	char letter = 0;
	for (char byte = 0; byte != '\n';) {
		enum wake wake = cli_wait(cli, STDIN_FILENO, -1);
		if (wake == WAKE_SERVED)
			continue;
		if (wake != WAKE_READY || read(STDIN_FILENO, &byte, 1) != 1) {
			pager_of(cli)->write(out, "\n", 1);
			letter = 'q';
			break;
		}
		if (!letter && byte != ' ')
			letter = byte;
	}
	cli->out = current;
	return letter;
}

/* Follows the cursor over one byte. */
static void advance(struct pager *pager, char byte, size_t width)
{
	if (byte == '\033' || pager->in_escape) {
		pager->in_escape = byte != 'm';
	} else if (byte == '\n') {
		pager->row++;
		pager->column = 0;
	} else if ((byte & 0xc0) != 0x80) {
		if (width && pager->column >= width) {
			pager->row++;
			pager->column = 0;
		}
		pager->column += byte == '\t' ? 8 - pager->column % 8 : 1;
	}
}

static void write_paged(struct output *out, const char *data, size_t length)
{
	struct cli *cli = out->context;
	struct pager *pager = pager_of(cli);
	struct winsize size = {};
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	size_t height = cli->private->height == LIMIT_AUTO ? size.ws_row : cli->private->height;
	size_t width = cli->private->width == LIMIT_AUTO ? size.ws_col : cli->private->width;
	/* While the program has the terminal, the keyboard is not ours to read. */
	bool paging =
		cli->private->pagination && height > 1 && tcgetpgrp(STDIN_FILENO) == getpgrp();

	size_t written = 0;
	for (size_t i = 0; i < length && paging && !pager->suspended; i++) {
		if (pager->row >= height - 1 && !pager->column && !pager->in_escape) {
			pager->write(out, data + written, i - written);
			written = i;
			char answer = ask(cli, out);
			pager->row = 0;
			pager->suspended = answer == 'c';
			if (answer == 'q') {
				out->stopped = true;
				return;
			}
		}
		advance(pager, data[i], width);
	}
	pager->write(out, data + written, length - written);
}

void pager_install(struct cli *cli)
{
	if (!cli->out->terminal || cli->out->json)
		return;
	pager_of(cli)->write = cli->out->sink;
	cli->out->sink = write_paged;
}
