/* SPDX-License-Identifier: GPL-2.0 */
/* What becomes of each module over ib_core when Keel is enabled. */
#ifndef KEELCTL_ROLE_H
#define KEELCTL_ROLE_H

enum role {
	ROLE_STOPS,	/* any that is not known, such as a card's driver or IPoIB */
	ROLE_CORE,	/* a part of the stack, whose work keel_core or keel_facade does */
	ROLE_PROVIDER,	/* a software provider, whose name loads Keel's */
	ROLE_CONSUMER,	/* it loads on keel_facade, if the kernel has that */
};

struct known_module {
	const char *name;
	enum role role;
	const char *provider;	/* Keel's, for ROLE_PROVIDER */
};

/* It ends with a NULL name. */
extern const struct known_module known_modules[];

enum role role_of(const char *name);

enum card { CONNECTX, BROADCOM, CARDS };

struct card_modules {
	const char *provider;	/* Keel's */
	const char *ethernet;	/* the driver under it, which both stacks use */
};

extern const struct card_modules card_modules[CARDS];

#endif
