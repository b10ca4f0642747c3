//! Arguments that are made from the library's [tables of options](fieldpack::options).

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, error::ErrorKind};
use fieldpack::options::{Declaration, Options, ValueKind};

/// The options `T`, to be flattened into a command's arguments.
pub(crate) struct Declared<T> {
    pub options: T,
}

/// The options that get an argument. `--threads` is one of every command already.
fn declarations<T: Options>() -> impl Iterator<Item = &'static Declaration<T>> {
    T::DECLARED.iter().filter(|option| option.name != "threads")
}

fn argument<T>(declaration: &Declaration<T>) -> Arg {
    let mut help = declaration.full_help();
    if declaration.repeats {
        help += ". It can be repeated";
    }
    let argument = Arg::new(declaration.name)
        .long(declaration.name)
        .help(help)
        .help_heading(declaration.heading)
        .hide(declaration.is_hidden());
    if matches!(declaration.kind, ValueKind::Flag) {
        return argument.action(ArgAction::SetTrue);
    }
    // The library checks the values, and which options may repeat or go together.
    let argument = argument
        .action(ArgAction::Append)
        .value_name(declaration.placeholder)
        .allow_hyphen_values(matches!(
            declaration.kind,
            ValueKind::Number | ValueKind::Integer | ValueKind::Chunks | ValueKind::Region
        ));
    if declaration.is_hidden() {
        // It exists only to be refused with an explanation, which needs no value.
        return argument.num_args(0..=1).default_missing_value("");
    }
    argument
}

fn settings<T: Options>(matches: &ArgMatches) -> Vec<String> {
    let mut settings = Vec::new();
    for declaration in declarations::<T>() {
        let name = declaration.name;
        if matches!(declaration.kind, ValueKind::Flag) {
            if matches.get_flag(name) {
                settings.push(name.to_owned());
            }
            continue;
        }
        let values = matches.get_many::<String>(name).unwrap_or_default();
        settings.extend(values.map(|value| format!("{name}={value}")));
    }
    settings
}

impl<T: Options> Args for Declared<T> {
    fn augment_args(command: Command) -> Command {
        command.args(declarations::<T>().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Options> FromArgMatches for Declared<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        match T::from_settings(settings::<T>(matches)) {
            Ok(options) => Ok(Self { options }),
            Err(cause) => Err(clap::Error::raw(ErrorKind::ValueValidation, cause)),
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
